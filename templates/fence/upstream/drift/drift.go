// Package drift compares a tool that an upstream lists with the definition in the lock.
//
// Schemas are compared by meaning, since one server spells them in different ways as its libraries change.
package drift

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxGrowth bounds the bytes by which a listed schema may be longer than the locked one, and so the memory that reading it takes.
const maxGrowth = 1 << 20

var (
	errUnreadable = errors.New("its definition cannot be read")
	errTooComplex = errors.New("its schema has changed, and is too large or too complex to compare")
)

// Compare returns a clause for each way in which a listed tool differs from the locked one. Listed is nil if the tool is gone.
// Fixed names the parameters that every call sends.
//
// Breaking clauses are reasons to refuse calls. They reach the model, so they name only what the lock has,
// and never the upstream's new text. Other clauses are for the log.
func Compare(locked policy.Definition, fixed []string, listed json.RawMessage) (breaking, other []string) {
	if listed == nil {
		return []string{"the tool is gone"}, nil
	}
	now, err := readDefinition(listed)
	if err != nil {
		return []string{errUnreadable.Error()}, nil
	}
	if now.Title != locked.Title {
		other = append(other, "its title changed")
	}
	if now.Description != locked.Description {
		other = append(other, "its description changed")
	}
	if outputChanged(locked.OutputSchema, now.OutputSchema) {
		other = append(other, "its output schema changed")
	}
	found, err := compareSchemas(locked.InputSchema, now.InputSchema, fixed)
	if err != nil {
		return []string{err.Error()}, other
	}
	return clauses(found.breaking), append(other, clauses(found.other)...)
}

func outputChanged(locked, listed policy.JSON) bool {
	if locked == "" || listed == "" {
		return locked != listed
	}
	found, err := compareSchemas(locked, listed, nil)
	return err != nil || len(found.breaking) > 0 || len(found.other) > 0
}

// readDefinition reads into maps, since encoding/json would fill a struct from keys in any letter case.
func readDefinition(listed json.RawMessage) (policy.Definition, error) {
	if policy.NestsTooDeep(listed) {
		return policy.Definition{}, errUnreadable
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(listed, &members); err != nil {
		return policy.Definition{}, err
	}
	title, titleErr := optionalString(members["title"])
	description, descriptionErr := optionalString(members["description"])
	definition := policy.Definition{
		Title:       cmp.Or(title, annotatedTitle(members["annotations"])),
		Description: description,
		InputSchema: policy.JSON(members["inputSchema"]),
	}
	if schema := policy.JSON(members["outputSchema"]); schema != "null" {
		definition.OutputSchema = schema
	}
	return definition, errors.Join(titleErr, descriptionErr)
}

// annotatedTitle returns the title from the place that it had in early revisions of MCP.
func annotatedTitle(annotations json.RawMessage) string {
	var members map[string]json.RawMessage
	if json.Unmarshal(annotations, &members) != nil {
		return ""
	}
	title, _ := optionalString(members["title"])
	return title
}

func optionalString(raw json.RawMessage) (string, error) {
	if raw == nil {
		return "", nil
	}
	var text string
	err := json.Unmarshal(raw, &text)
	return text, err
}

func compareSchemas(locked, listed policy.JSON, fixed []string) (findings, error) {
	if len(listed) > len(locked)+maxGrowth {
		return findings{}, errTooComplex
	}
	before, err := decodeSchema(locked)
	if err != nil {
		return findings{}, err
	}
	after, err := decodeSchema(listed)
	if err != nil {
		return findings{}, err
	}
	// A schema that has not changed passes, however complex it is.
	if reflect.DeepEqual(before, after) {
		return findings{}, nil
	}
	work := &budget{steps: maxSteps}
	c := comparer{
		work:   work,
		locked: newReader(before, work),
		listed: newReader(after, work),
		known:  map[shapePair]findings{},
	}
	found := c.compareTop(fixed)
	return found, work.err
}

// decodeSchema leaves out the top-level keywords that are no change.
func decodeSchema(text policy.JSON) (object, error) {
	decoder := json.NewDecoder(bytes.NewReader([]byte(text)))
	decoder.UseNumber()
	var schema object
	if decoder.Decode(&schema) != nil || schema == nil {
		return nil, errUnreadable
	}
	delete(schema, "$schema")
	delete(schema, "additionalProperties")
	return schema, nil
}

const (
	// maxSteps bounds the work on one pair of schemas. A few references or unions can stand for very many schemas.
	maxSteps = 200_000
	// bytesInStep is the length of text that costs one step.
	bytesInStep = 64
	// maxDepth bounds the recursion, which references can take deeper than the JSON is nested.
	maxDepth = 4 * policy.MaxNesting
)

// budget holds what is left of the work on one pair of schemas, and the first reason to give it up.
type budget struct {
	steps int
	depth int
	err   error
}

// spend reports whether the work may go on.
func (b *budget) spend(steps int) bool {
	b.steps -= steps
	if b.steps < 0 || b.depth > maxDepth {
		b.fail(errTooComplex)
	}
	return b.err == nil
}

func (b *budget) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *budget) descend() { b.depth++ }

func (b *budget) ascend() { b.depth-- }
