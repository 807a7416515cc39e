package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// setting is one value that the host asks the user for.
//
// A host leaves the text "${user_config.NAME}" in place of a setting that has no value. So each setting is
// either required, and the host does not start the server without it, or has a default.
type setting struct {
	// variable is the server's variable that the setting stands for. It is also the setting's key.
	variable string

	Type        settingType     `json:"type"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	Required    bool            `json:"required"`
	Default     json.RawMessage `json:"default,omitempty"`
	Multiple    bool            `json:"multiple,omitempty"`
	Sensitive   bool            `json:"sensitive,omitempty"`
	Min         json.Number     `json:"min,omitempty"`
	Max         json.Number     `json:"max,omitempty"`
}

type settingType string

const (
	typeString    settingType = "string"
	typeNumber    settingType = "number"
	typeDirectory settingType = "directory"
)

// optionalText returns a setting that is empty by default. The server takes an empty variable for an unset one.
func optionalText(variable, description string) setting {
	return setting{variable: variable, Type: typeString, Title: variable, Description: description, Default: encoded("")}
}

// optionalSecret is optionalText for a value that the host must mask, and store safely.
func optionalSecret(variable, description string) setting {
	s := optionalText(variable, description)
	s.Sensitive = true
	return s
}

// encoded returns a default as JSON.
func encoded[Value string | int | []string](value Value) json.RawMessage {
	data, _ := json.Marshal(value) // These types always encode.
	return data
}

// settings are in the order in which the host is to show them.
type settings []setting

// add appends the settings whose variables are not there yet.
func (list *settings) add(more ...setting) {
	for _, s := range more {
		if !slices.ContainsFunc(*list, func(other setting) bool { return other.variable == s.variable }) {
			*list = append(*list, s)
		}
	}
}

// MarshalJSON writes an object that keeps the order, which a map would lose.
func (list settings) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(list))
	for i, s := range list {
		value, err := json.Marshal(s)
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Appendf(nil, "%s:%s", encoded(s.variable), value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}
