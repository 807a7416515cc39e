package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
)

var errNoMemory = errors.New("the request waited too long for memory")

// readBody returns the body of a request. If it returns false, it has answered the request.
func readBody(w http.ResponseWriter, r *http.Request, limit int64, memory *reservation) ([]byte, bool) {
	if r.ContentLength > limit {
		tooLarge(w, limit)
		return nil, false
	}
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	body, err := reserveAndRead(r, limit, memory)
	_, exceeds := errors.AsType[*http.MaxBytesError](err)
	switch {
	case exceeds:
		tooLarge(w, limit)
	case errors.Is(err, errNoMemory):
		tooBusy(w)
	case err != nil:
		refuse(w, http.StatusBadRequest, "the request body did not arrive whole")
	}
	return body, err == nil
}

// reserveAndRead reserves memory for a body, and then reads it.
func reserveAndRead(r *http.Request, limit int64, memory *reservation) ([]byte, error) {
	if r.ContentLength >= 0 {
		if !memory.reserve(r.Context(), r.ContentLength) {
			return nil, errNoMemory
		}
		body := make([]byte, r.ContentLength)
		_, err := io.ReadFull(r.Body, body)
		return body, err
	}
	// A body of unknown length that is not small may be of the largest size.
	start, err := io.ReadAll(io.LimitReader(r.Body, smallBody+1))
	if err != nil || len(start) <= smallBody {
		return start, err
	}
	if !memory.reserve(r.Context(), limit) {
		return nil, errNoMemory
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(start), r.Body))
}

func tooLarge(w http.ResponseWriter, limit int64) {
	refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("request body exceeds %d bytes", limit))
}

func tooBusy(w http.ResponseWriter) { unavailable(w, "too many large requests are in progress") }
