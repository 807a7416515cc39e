package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// ReadMedia serves read_media_file.
func ReadMedia(ctx context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").File()
	content, err := file.Open()
	if err != nil {
		return guard.Result{}, err
	}
	defer content.Close()
	if err := guard.CheckWhole(content.Size); err != nil {
		return guard.Result{}, err
	}
	if err := reserve(ctx, call, content.Size); err != nil {
		return guard.Result{}, err
	}
	data := bytes.NewBuffer(make([]byte, 0, content.Size+bytes.MinRead))
	// The guard refuses the extra byte of a file that is longer than it claims.
	if _, err := data.ReadFrom(io.LimitReader(content, int64(guard.MaxWhole)+1)); err != nil {
		return guard.Result{}, fmt.Errorf("%q: %w", file.Name(), err)
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file.Absolute()), "/")}
	return guard.Result{Media: &guard.Media{MIMEType: mediaType(data.Bytes()), URI: uri.String(), Data: data.Bytes()}}, nil
}

// mediaType detects a file's type from its bytes, never from its name. A model's API rejects the whole
// conversation if it holds an image that is not what its type says.
func mediaType(data []byte) string {
	switch sniffed := http.DetectContentType(data); {
	case sniffed == "image/gif", sniffed == "image/jpeg", sniffed == "image/png", sniffed == "image/webp":
		return sniffed
	case sniffed == "image/bmp" && bytes.IndexByte(data, 0) >= 0:
		// The signature is only "BM", with which text can start too.
		return sniffed
	case sniffed == "audio/wave":
		return "audio/wav"
	case sniffed == "application/ogg":
		return "audio/ogg"
	case sniffed == "audio/mpeg" || startsMP3Frame(data):
		return "audio/mpeg"
	case bytes.HasPrefix(data, []byte("fLaC")):
		return "audio/flac"
	case svgStart().Match(data[:min(len(data), formatProbe)]):
		return "image/svg+xml"
	}
	return "application/octet-stream"
}

// startsMP3Frame detects an MP3 file that has no tag. Its first frame starts with eleven set bits, any version, and layer III.
func startsMP3Frame(data []byte) bool {
	return len(data) > 1 && data[0] == 0xFF && data[1]&0b1110_0110 == 0b1110_0010
}

// svgStart matches XML whose root element is svg. Declarations and comments may come first.
var svgStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\x{FEFF}?(?:\s|<\?[^>]*>|<!--(?:-?[^-])*-->|<!DOCTYPE[^>\[]*(?:\[[^\]]*\]\s*)?>)*<svg[\s/>]`)
})
