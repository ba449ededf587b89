package functions

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"net/netip"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func forText() Table {
	encode := base64.StdEncoding.EncodeToString
	return Table{
		"startswith":   test(strings.HasPrefix),
		"endswith":     test(strings.HasSuffix),
		"strcontains":  test(strings.Contains),
		"replace":      Of(replace, cty.String, cty.String, cty.String),
		"cidrcontains": Of(containsAddress, cty.String, cty.String),
		"timecmp":      Of(compareTimes, cty.String, cty.String),

		"urlencode":    transform(url.QueryEscape),
		"base64encode": transform(func(text string) string { return encode([]byte(text)) }),
		"base64decode": Of(decodeBase64, cty.String),
		"base64gzip":   transform(func(text string) string { return encode(compress(text)) }),
		"base64sha256": transform(func(text string) string { sum := sha256.Sum256([]byte(text)); return encode(sum[:]) }),
		"base64sha512": transform(func(text string) string { sum := sha512.Sum512([]byte(text)); return encode(sum[:]) }),
	}
}

func test(holds func(text, part string) bool) function.Function {
	return Of(func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(holds(args[0].AsString(), args[1].AsString())), nil
	}, cty.String, cty.String)
}

func transform(change func(string) string) function.Function {
	return Of(func(args []cty.Value) (cty.Value, error) { return cty.StringVal(change(args[0].AsString())), nil },
		cty.String)
}

// replace takes what stands between slashes as a regular expression.
func replace(args []cty.Value) (cty.Value, error) {
	if old := args[1].AsString(); len(old) > 1 && old[0] == '/' && old[len(old)-1] == '/' {
		return stdlib.RegexReplace(args[0], cty.StringVal(old[1:len(old)-1]), args[2])
	}
	return stdlib.Replace(args[0], args[1], args[2])
}

func compareTimes(args []cty.Value) (cty.Value, error) {
	a, errA := time.Parse(time.RFC3339, args[0].AsString())
	b, errB := time.Parse(time.RFC3339, args[1].AsString())
	return cty.NumberIntVal(int64(a.Compare(b))), errors.Join(errA, errB)
}

// containsAddress takes an address or a prefix.
func containsAddress(args []cty.Value) (cty.Value, error) {
	outer, err := netip.ParsePrefix(args[0].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	inner, err := netip.ParsePrefix(args[1].AsString())
	if address, notAddress := netip.ParseAddr(args[1].AsString()); notAddress == nil {
		inner = netip.PrefixFrom(address, address.BitLen())
	} else if err != nil {
		return cty.NilVal, err
	}
	if outer.Addr().Is4() != inner.Addr().Is4() {
		return cty.NilVal, errors.New("one is IPv4 and the other IPv6")
	}
	return cty.BoolVal(outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())), nil
}

func decodeBase64(args []cty.Value) (cty.Value, error) {
	text, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil || !utf8.Valid(text) {
		return cty.NilVal, errors.New("the argument is not UTF-8 text in base64")
	}
	return cty.StringVal(string(text)), nil
}

// compress flushes before it closes, because Terraform's bytes show that it does.
func compress(text string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	_, _ = zipped.Write([]byte(text)) // a Buffer does not fail
	_ = zipped.Flush()
	_ = zipped.Close()
	return out.Bytes()
}
