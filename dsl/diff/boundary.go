package diff

// This file says how a root's deny or protect changed. A summary names the edit that opens or
// closes paths, which is a pattern or an exception, and not each pattern that the edit touches.

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// boundaryList is deny or protect, in the forms that a summary needs.
type boundaryList struct {
	attribute  string
	verb       string
	participle string
}

var (
	denyList    = boundaryList{attribute: "deny", verb: "denies", participle: "denied"}
	protectList = boundaryList{attribute: "protect", verb: "protects", participle: "protected"}
)

// comparePatterns compares a list by the paths that it matches. It can be both wider and narrower.
func (c *comparison) comparePatterns(root *policy.Root, list boundaryList, old, now []string) {
	if slices.Equal(old, now) {
		return
	}
	losses := c.prover.lost(old, now)
	c.addLosses(root, list, sortLosses(losses, old, now))
	if len(losses) == 0 && list == protectList {
		if patterns := c.prover.lostParents("", old, now); len(patterns) > 0 {
			c.wider("root."+root.Name+".protect", "root %s no longer keeps a link on the way to %s from being moved or deleted",
				root.Name, namePatterns(patterns, old))
		}
	}
	// What would be lost if the edit were undone is gained.
	c.addGains(root, list, sortLosses(c.prover.lost(now, old), now, old))
}

// sortedLosses has the losses from one version of a list to another, by their cause.
type sortedLosses struct {
	from, to []string
	// removed are those of patterns that only the first version has.
	removed []loss
	// excepted are those of patterns that both have, and exceptions are what undoes them only in the second.
	excepted   []loss
	exceptions []string
	// unproved are those that the search could neither show nor rule out.
	unproved []loss
}

// maxExceptionPairs bounds the work of finding which exceptions undo which patterns.
const maxExceptionPairs = 100_000

func sortLosses(losses []loss, from, to []string) sortedLosses {
	sorted := sortedLosses{from: from, to: to}
	if len(losses) == 0 {
		return sorted
	}
	before := parseList(from)
	after := parseList(to)
	isCause := map[string]bool{}
	// Each pattern is held against each exception, so in a very long list every new exception counts as a cause.
	isTooLong := len(losses)*len(after.exceptionIndexes) > maxExceptionPairs
	if isTooLong {
		for _, text := range without(to, from) {
			isCause[text] = isException(text)
		}
	}
	for _, l := range losses {
		pattern, _ := policy.ParsePattern(l.pattern) // The policy is valid.
		index, isKept := after.lastIndex[meaning(pattern)]
		switch {
		case l.path == "":
			sorted.unproved = append(sorted.unproved, l)
		case !isKept:
			sorted.removed = append(sorted.removed, l)
		case isTooLong && len(sorted.excepted)*len(after.exceptionIndexes) > maxExceptionPairs:
			sorted.excepted = append(sorted.excepted, l)
		default:
			sorted.excepted = append(sorted.excepted, l)
			earlier := before.exceptionsAfter(before.lastIndex[meaning(pattern)])
			for _, exception := range without(texts(after.exceptionsAfter(index), patternText), texts(earlier, patternText)) {
				isCause[exception] = true
			}
		}
	}
	sorted.exceptions = slices.DeleteFunc(unique(to), func(text string) bool { return !isCause[text] })
	return sorted
}

func patternText(pattern policy.Pattern) string { return pattern.Text }

func (c *comparison) addLosses(root *policy.Root, list boundaryList, losses sortedLosses) {
	at := "root." + root.Name + "." + list.attribute
	hintAt := func(shown []loss) hint {
		return hint{root: root, files: pathsOf(shown), onlyWrites: list == protectList}
	}
	if len(losses.removed) > 0 {
		var kept phrase
		if rest := losses.remainders(); len(rest) > 0 {
			kept = phrasef("; it still %s %s", list.verb, namePatterns(rest, losses.to))
		}
		c.wider(at, "root %s no longer %s %s%s", root.Name, list.verb, namePatterns(patternsOf(losses.removed), losses.from),
			c.now.describeOpening(root, list, losses.removed, kept)).withExample(hintAt(losses.removed))
	}
	if len(losses.excepted) > 0 {
		var kept phrase
		if losses.mayStopAtFolders() {
			kept = phrasef(", except inside %s folders", list.participle)
		}
		c.wider(at, "root %s %s%s", root.Name, losses.describeNewExceptions(list), c.now.describeOpening(root, list, losses.excepted, kept)).
			withExample(hintAt(losses.excepted))
	}
	if len(losses.unproved) > 0 {
		c.wider(at, "root %s cannot be shown to still %s all that matches %s: no lost path was found, but the proof did not finish",
			root.Name, list.attribute, namePatterns(patternsOf(losses.unproved), losses.from))
	}
}

func (c *comparison) addGains(root *policy.Root, list boundaryList, gains sortedLosses) {
	at := "root." + root.Name + "." + list.attribute
	if len(gains.removed) > 0 {
		gained := namePatterns(patternsOf(gains.removed), gains.from)
		if exceptions := gains.exceptionsToRemoved(); len(exceptions) > 0 {
			gained = phrasef("%s, less %s", gained, namePatterns(exceptions, gains.from))
		}
		c.narrower(at, "root %s now %s %s", root.Name, list.verb, gained)
	}
	if len(gains.excepted) > 0 {
		c.narrower(at, "root %s drops %s, so it now %s paths such as %q", root.Name, gains.describeExceptions(), list.verb, pathsOf(gains.excepted)[0])
	}
	if len(gains.unproved) > 0 && len(gains.removed)+len(gains.excepted) == 0 {
		c.narrower(at, "root %s may now %s more of %s, which could not be shown",
			root.Name, list.attribute, namePatterns(patternsOf(gains.unproved), gains.from))
	}
}

// mayStopAtFolders reports whether a reader could take an exception such as "!*.yml" to reach into a folder that the list names. None does.
func (s sortedLosses) mayStopAtFolders() bool {
	matchesAnywhere := func(text string) bool { return strings.HasPrefix(text, "!*") && !strings.Contains(text, "/") }
	namesAFolder := func(text string) bool { return !isException(text) && strings.Contains(text, "/") }
	return slices.ContainsFunc(s.exceptions, matchesAnywhere) && slices.ContainsFunc(s.to, namesAFolder)
}

// describeNewExceptions says that a pattern is lost if an exception undoes all of it.
func (s sortedLosses) describeNewExceptions(list boundaryList) phrase {
	freed := texts(s.exceptions, func(text string) string { return strings.TrimPrefix(text, "!") })
	if !sameSet(freed, patternsOf(s.excepted)) {
		return phrasef("now makes %s", s.describeExceptions())
	}
	return phrasef("no longer %s %s (it adds %s)", list.verb, shortQuotedList(freed), shortQuotedList(s.exceptions))
}

// describeExceptions returns a phrase such as: the exception "!*.env" to preset.secrets.
func (s sortedLosses) describeExceptions() phrase {
	exceptions := namePatterns(s.exceptions, s.to)
	if strings.HasPrefix(exceptions.brief, "preset.") {
		exceptions = phrasef("of %s", exceptions)
	}
	return phrasef("the %s %s to %s", plural(len(s.exceptions), "exception"), exceptions, nameOrigins(patternsOf(s.excepted), s.to))
}

// remainders returns the new patterns that keep a part of the removed ones, as "/.env" does of ".env".
func (s sortedLosses) remainders() []string {
	removed := parseList(patternsOf(s.removed)).compiled
	now := parseList(s.to).compiled
	return slices.DeleteFunc(without(s.to, s.from), func(text string) bool {
		pattern, _ := policy.ParsePattern(text) // The policy is valid.
		path, ok := sample.Path(pattern)
		return pattern.Negated || !ok || removed.Match(path) == nil || now.Match(path) == nil
	})
}

// exceptionsToRemoved returns the exceptions of the first version that undo a part of the removed patterns.
// It leaves out those of a preset such as preset.ci, since the preset's name stands for them too.
func (s sortedLosses) exceptionsToRemoved() []string {
	removed := parseList(patternsOf(s.removed)).compiled
	whole := parseList(s.from).compiled
	exceptions := unique(s.from)
	for _, p := range presetsIn(s.from) {
		if !isException(p.patterns[0]) {
			exceptions = without(exceptions, p.patterns)
		}
	}
	return slices.DeleteFunc(exceptions, func(text string) bool {
		pattern, _ := policy.ParsePattern(text) // The policy is valid.
		path, ok := sample.Path(pattern)
		return !pattern.Negated || !ok || removed.Match(path) == nil || whole.Match(path) != nil
	})
}
