package fetch

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// silenceLimit ends an attempt on which nothing arrives, even in a step that has no timeout.
const silenceLimit = 2 * time.Minute

var errSilent = errors.New("the server has sent nothing for two minutes")

// kindKey holds a request's Kind in its context. One that has none is to a registry, and so for an Archive at most.
type kindKey struct{}

// wholeReplies reads each reply to its end, beneath the retries. So one that breaks off is tried again, and none is
// endless.
type wholeReplies struct {
	next    http.RoundTripper
	silence time.Duration
}

type wholeBody struct {
	io.ReadCloser
	data []byte
}

func (t wholeReplies) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := t.read(request)
	noteAttempt(request.Context(), reply, err)
	return reply, err
}

func (t wholeReplies) read(request *http.Request) (*http.Response, error) {
	kind, known := request.Context().Value(kindKey{}).(Kind)
	if !known {
		kind = Archive
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	silent := time.AfterFunc(t.silence, func() { cancel(errSilent) })
	defer silent.Stop()
	reply, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer func(body io.Closer) { _ = body.Close() }(reply.Body)
	data, err := readSized(Resetting(reply.Body, silent, t.silence), reply.ContentLength, kind.Limit())
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("the reply broke off: %w", err)
	}
	if err != nil {
		return nil, err
	}
	reply.Body = wholeBody{io.NopCloser(bytes.NewReader(data)), data}
	return reply, nil
}

// Resetting returns a reader that starts a timer anew whenever data arrives.
func Resetting(from io.Reader, timer *time.Timer, to time.Duration) io.Reader {
	return io.TeeReader(from, resets{timer, to})
}

type resets struct {
	timer *time.Timer
	to    time.Duration
}

func (r resets) Write(data []byte) (int, error) {
	r.timer.Reset(r.to)
	return len(data), nil
}

// readSized reads into a buffer of the expected size: one that had to grow would take twice the memory for an index.
func readSized(from io.Reader, expected, limit int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(expected, 0), limit)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(from, limit+1)); err != nil {
		return nil, err
	}
	if int64(buffer.Len()) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return buffer.Bytes(), nil
}

// gunzip takes the size to expect from the last four bytes, which net/http's own unpacking cannot.
func gunzip(packed []byte, limit int64) ([]byte, error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return readSized(unpacker, int64(binary.LittleEndian.Uint32(packed[len(packed)-4:])), limit)
}
