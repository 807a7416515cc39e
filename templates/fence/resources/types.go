package resources

import (
	"bytes"
	"cmp"
	"net/http"
	"path"
	"strings"
)

// textType returns the MIME type of a file that holds text.
func textType(name string) string { return cmp.Or(typeByName(name), "text/plain") }

// typeByName returns the MIME type of a text format, or "". Package mime is not
// used, since it reads the machine's tables, so that two replicas could disagree.
func typeByName(name string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".css":
		return "text/css"
	case ".csv":
		return "text/csv"
	case ".htm", ".html":
		return "text/html"
	case ".js", ".mjs":
		return "text/javascript"
	case ".json":
		return "application/json"
	case ".markdown", ".md":
		return "text/markdown"
	case ".sql":
		return "application/sql"
	case ".svg":
		return "image/svg+xml"
	case ".toml":
		return "application/toml"
	case ".tsv":
		return "text/tab-separated-values"
	case ".txt":
		return "text/plain"
	case ".xml":
		return "application/xml"
	case ".yaml", ".yml":
		return "application/yaml"
	}
	return ""
}

// blobType detects the MIME type of any other file from its bytes, never from its name.
// A model's API rejects the whole conversation if it holds an image that is not what its type says.
func blobType(data []byte) string {
	sniffed := http.DetectContentType(data)
	if strings.HasPrefix(sniffed, "text/") {
		// The text is in an encoding that is not known.
		return "application/octet-stream"
	}
	return sniffed
}

// isPDF finds the one common format that can be valid UTF-8 and is of no use as text.
func isPDF(data []byte) bool { return bytes.HasPrefix(data, []byte("%PDF-")) }
