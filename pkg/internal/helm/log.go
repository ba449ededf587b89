package helm

import (
	"io"
	"log"
	"reflect"
	"runtime"
	"strings"
)

// MuteLog drops the lines that Helm's libraries write to the standard logger on the
// plugin's behalf. They quote values, and Helm takes no other logger. The program's own lines still pass.
func MuteLog() {
	if _, done := log.Writer().(withoutHelm); !done && log.Writer() != io.Discard {
		log.SetOutput(withoutHelm{log.Writer()})
	}
}

type withoutHelm struct{ io.Writer }

func (w withoutHelm) Write(line []byte) (int, error) {
	plugin := strings.TrimSuffix(reflect.TypeFor[withoutHelm]().PkgPath(), "helm")
	callers := make([]uintptr, 1024)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	var inHelm bool
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if inHelm && strings.HasPrefix(frame.Function, plugin) {
			return len(line), nil
		}
		inHelm = inHelm || strings.HasPrefix(frame.Function, "helm.sh/helm/")
	}
	return w.Writer.Write(line)
}
