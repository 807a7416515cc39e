package client

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
)

const (
	paramHeaderPrefix = "Mcp-Param-"
	encodedPrefix     = "=?base64?"
	encodedSuffix     = "?="
	// maxSafeInteger is the greatest integer that a header may carry.
	maxSafeInteger = 1<<53 - 1
)

var (
	errHeaderName  = errors.New("the tool's schema has an x-mcp-header that is repeated or is not a valid header name")
	errHeaderValue = errors.New("an argument that is sent in a header must be a string, a boolean, or an integer of less than 2^53")
)

// setRoutingHeaders sets the headers in which a modern request repeats parts of its body.
func setRoutingHeaders(header http.Header, r *request) error {
	header.Set("Mcp-Method", r.method)
	if r.method != methodCall {
		return nil
	}
	header.Set("Mcp-Name", encodeHeader(r.call.Name))
	if !bytes.Contains(r.call.InputSchema, []byte("x-mcp-header")) {
		return nil
	}
	return setParamHeaders(header, r.call.InputSchema, r.call.Arguments)
}

// setParamHeaders sets a header for each property of the value, at any depth, whose schema asks for one.
func setParamHeaders(header http.Header, schema, value []byte) error {
	var fields struct {
		Header     json.RawMessage            `json:"x-mcp-header"`
		Properties map[string]json.RawMessage `json:"properties"`
	}
	// A schema may be a boolean, which asks for no header.
	if string(value) == "null" || ParseInPlace(schema, &fields) != nil {
		return nil
	}
	if fields.Header != nil {
		return setParamHeader(header, fields.Header, value)
	}
	var members map[string]json.RawMessage
	if len(fields.Properties) == 0 || ParseInPlace(value, &members) != nil {
		return nil
	}
	for name, member := range members {
		if property, isKnown := fields.Properties[name]; isKnown {
			if err := setParamHeaders(header, property, member); err != nil {
				return err
			}
		}
	}
	return nil
}

func setParamHeader(header http.Header, annotation, value []byte) error {
	var name string
	if json.Unmarshal(annotation, &name) != nil || !isToken(name) || header.Get(paramHeaderPrefix+name) != "" {
		return errHeaderName
	}
	text, err := headerText(value)
	if err != nil {
		return err
	}
	header.Set(paramHeaderPrefix+name, encodeHeader(text))
	return nil
}

// isToken reports whether the text may be the name of a header.
func isToken(text string) bool {
	return text != "" && isPrintable(text) && !strings.ContainsAny(text, ` "(),/:;<=>?@[\]{}`)
}

func headerText(value []byte) (string, error) {
	if string(value) == "true" || string(value) == "false" {
		return string(value), nil
	}
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text, nil
	}
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) > maxSafeInteger {
		return "", errHeaderValue
	}
	return strconv.FormatInt(int64(number), 10), nil
}

// encodeHeader returns the text as it is if a header keeps it so, and otherwise in Base64.
// Empty text is encoded too, since the Go SDK takes an empty header for a missing one.
func encodeHeader(text string) string {
	looksEncoded := strings.HasPrefix(text, encodedPrefix) && strings.HasSuffix(text, encodedSuffix)
	if text != "" && isPrintable(text) && strings.TrimSpace(text) == text && !looksEncoded {
		return text
	}
	return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(text)) + encodedSuffix
}
