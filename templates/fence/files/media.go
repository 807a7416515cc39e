package files

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// ReadMedia serves read_media_file.
func ReadMedia(_ context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").File()
	content, err := file.Open()
	if err != nil {
		return guard.Result{}, err
	}
	defer content.Close()
	if err := guard.CheckWhole(content.Size); err != nil {
		return guard.Result{}, err
	}
	// The guard refuses the extra byte of a file that is longer than it claims.
	data, err := io.ReadAll(io.LimitReader(content, int64(guard.MaxWhole)+1))
	if err != nil {
		return guard.Result{}, fmt.Errorf("%q: %w", file.Name(), err)
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file.Absolute()), "/")}
	return guard.Result{Media: &guard.Media{MIMEType: mediaType(file.Absolute()), URI: uri.String(), Data: data}}, nil
}

// mediaType does not ask package mime, whose answers differ from host to host.
func mediaType(name string) string {
	switch extension := strings.TrimPrefix(strings.ToLower(filepath.Ext(name)), "."); extension {
	case "bmp", "gif", "png", "webp":
		return "image/" + extension
	case "jpeg", "jpg":
		return "image/jpeg"
	case "svg":
		return "image/svg+xml"
	case "flac", "ogg", "wav":
		return "audio/" + extension
	case "mp3":
		return "audio/mpeg"
	}
	return "application/octet-stream"
}
