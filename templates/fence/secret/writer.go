package secret

import (
	"io"
	"sync"
)

// Writer returns a writer that blanks a stream, however that is split into writes. It holds back only
// an end that may be the start of a value. Close passes that on, and does not close out.
// Unless the set is empty, writes to out are made one at a time.
func (s *Set) Writer(out io.Writer) io.WriteCloser {
	if s.IsEmpty() {
		return plainWriter{Writer: out}
	}
	return &writer{secrets: s, out: out}
}

type plainWriter struct{ io.Writer }

func (plainWriter) Close() error { return nil }

type writer struct {
	secrets *Set
	out     io.Writer

	mu sync.Mutex
	// pending is the end that is held back.
	pending  string
	replacer replacer
}

func (w *writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending += string(data)
	if err := w.forward(w.secrets.startOfPartialValue(w.pending)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.forward(len(w.pending))
}

// forward passes on the pending text before end.
func (w *writer) forward(end int) error {
	blanked := w.replacer.replace(w.pending, w.secrets.matches(w.pending), end)
	w.pending = w.pending[end:]
	w.replacer.done -= end
	if blanked == "" {
		return nil
	}
	_, err := io.WriteString(w.out, blanked)
	return err
}
