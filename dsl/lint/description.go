package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// lossWords are the stems of words that tell of a loss, in lower case.
var lossWords = strings.Fields(`
	overwrit delet remov replac eras destr discard drop truncat reset revert wipe wiping purg prun clear
	irrevers permanent undo modif chang rewrit reformat edit updat move moving renam kill terminat
	überschreib lösch entfern ersetz änder écras supprim remplac sobrescri elimin borra reemplaz apaga exclu substitu
	sovrascri cancella удал перезапис замен измен`)

// unspacedLossWords are looked for anywhere, since their languages do not set words apart.
var unspacedLossWords = strings.Fields("上書 削除 消去 置換 変更 破棄 覆盖 覆蓋 删除 刪除 替换 修改 삭제 덮어 변경")

var (
	negation = regexp.MustCompile(`^(?:never|not|no|without|nothing|\pL+n['’]t)$`)
	clause   = regexp.MustCompile(`[^.,;:!?]+`)
	wordLike = regexp.MustCompile(`[\pL'’]+`)
)

// checkDescription checks a description that the policy gives, and trusts a built-in's own.
func checkDescription(b *build, t *liveTool) {
	if t.isUpstream() && t.Description == "" {
		checkLockedDescription(b, t)
		return
	}
	if !t.isDestructive() || t.Description == "" || warnsOfLoss(t.Description) {
		return
	}
	address := "tool." + t.Name + ".description"
	changesARoot := slices.ContainsFunc(t.Roots, func(root string) bool { return b.probe.canChange(t, root) })
	if !t.can.Opaque && !changesARoot {
		b.keepAllowFor(address)
		return
	}
	text := wording{message: fmt.Sprintf("Tool %q can overwrite or delete, and its description has no word for that which lint knows.", t.Name)}
	if t.can.BuiltIn {
		// For a built-in, destructive = false would be an error.
		text.fix = "Say what the tool overwrites, changes or deletes. Or remove the description, and the built-in has its own."
	}
	b.reportWorded(address, text)
}

// checkLockedDescription needs the word of the policy or of the upstream that the tool is destructive.
// Most tools that are not read-only only add, and their descriptions are not the author's to mend.
func checkLockedDescription(b *build, t *liveTool) {
	isSaidToDestroy := t.Claims.Destructive == policy.Yes || b.lockedHints(t).Destructive == policy.Yes
	if !t.isDestructive() || !isSaidToDestroy || warnsOfLoss(t.can.Upstream.Tool.Description) {
		return
	}
	b.reportWorded("tool."+t.Name, wording{
		message: fmt.Sprintf("Tool %q can overwrite or delete, and its locked description has no word for that which lint knows.", t.Name),
		fix:     "Give the tool a description that says what it overwrites, changes or deletes. If it only adds, state destructive = false in its annotations.",
	})
}

// warnsOfLoss reports whether the description has a word for a loss.
func warnsOfLoss(description string) bool {
	description = policy.Fold(description)
	for _, part := range clause.FindAllString(description, -1) {
		if clauseWarnsOfLoss(wordLike.FindAllString(part, -1)) {
			return true
		}
	}
	return slices.ContainsFunc(unspacedLossWords, func(word string) bool { return strings.Contains(description, word) })
}

// clauseWarnsOfLoss does not count a word that closely follows a negation, as in "never deletes".
func clauseWarnsOfLoss(words []string) bool {
	// negationReach is how many words after a negation are negated.
	const negationReach = 3
	for i, word := range words {
		if !slices.ContainsFunc(lossWords, func(stem string) bool { return strings.HasPrefix(word, stem) }) {
			continue
		}
		isNegated := slices.ContainsFunc(words[max(0, i-negationReach):i], negation.MatchString)
		// "Can not be undone" is a warning because of its negation.
		if !isNegated || strings.HasPrefix(word, "undo") {
			return true
		}
	}
	return false
}
