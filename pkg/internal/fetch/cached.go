package fetch

import (
	"bytes"
	"fmt"
	"net/http"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/cache"
)

// DigestError says that a file is not the one that was asked for.
type DigestError struct{ Wanted, Got string }

func (e DigestError) Error() string {
	return fmt.Sprintf("its digest is %s, and should be %s", e.Got, e.Wanted)
}

// ByDigest returns the cached file of a digest, or else checks and caches what get returns. Without a digest it only
// calls get.
func ByDigest(address, digest string, get func() ([]byte, error)) (file File, err error) {
	file.URL = Redacted(address)
	var cached bool
	if digest != "" {
		if file.Data, cached = cache.Archives.Get(digest); cached {
			return file, nil
		}
	}
	if file.Data, err = get(); err != nil || digest == "" {
		return file, err
	}
	if got := file.Digest(); got != digest {
		return File{}, DigestError{Wanted: digest, Got: got}
	}
	cache.Archives.Put(digest, file.Data)
	return file, nil
}

func (r Request) cacheKey() string { return r.Username + " " + r.URL }

func keep(r Request, header http.Header, data []byte) {
	if canRevalidate(header) {
		cache.Replies.Put(r.cacheKey(), []byte(header.Get("ETag")+"\n"+header.Get("Last-Modified")+"\n"), data)
	}
}

// makeConditional returns the body that a "not modified" reply stands for.
func makeConditional(req *http.Request, r Request) []byte {
	kept, _ := cache.Replies.Get(r.cacheKey())
	parts := bytes.SplitN(kept, []byte("\n"), 3)
	if len(parts) != 3 {
		return nil
	}
	if etag := string(parts[0]); etag != "" {
		req.Header.Set("If-None-Match", etag)
	} else {
		req.Header.Set("If-Modified-Since", string(parts[1]))
	}
	return parts[2]
}

// canRevalidate distrusts a file that changed within the reply's own second:
// it can change again with the same date, and many ETags are made from the date.
func canRevalidate(header http.Header) bool {
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	if err != nil {
		return header.Get("ETag") != ""
	}
	sent, err := http.ParseTime(header.Get("Date"))
	return err == nil && sent.Sub(modified) >= time.Second
}
