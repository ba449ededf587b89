package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
)

type sample struct {
	seconds, mebibytes float64
	// requests is 0 where they are not counted.
	requests int
}

// figure is the runs of one contender in one case.
type figure struct {
	heading, name string
	samples       []sample
}

// seconds is the median time.
func (f *figure) seconds() float64 {
	sorted := f.byTime()
	return (sorted[(len(sorted)-1)/2].seconds + sorted[len(sorted)/2].seconds) / 2
}

// mebibytes is the highest peak.
func (f *figure) mebibytes() float64 {
	return slices.MaxFunc(f.samples, func(a, b sample) int { return cmp.Compare(a.mebibytes, b.mebibytes) }).mebibytes
}

// requests is the highest count.
func (f *figure) requests() int {
	return slices.MaxFunc(f.samples, func(a, b sample) int { return cmp.Compare(a.requests, b.requests) }).requests
}

func (f *figure) byTime() []sample {
	return slices.SortedFunc(slices.Values(f.samples), func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
}

// results keeps the figures of one heading together.
type results []*figure

// of returns nil for what has not been measured.
func (r results) of(heading, name string) *figure {
	if i := slices.IndexFunc(r, func(f *figure) bool { return f.heading == heading && f.name == name }); i >= 0 {
		return r[i]
	}
	return nil
}

// total is the time of all runs.
func (r results) total() (seconds float64) {
	for _, f := range r {
		for _, measured := range f.samples {
			seconds += measured.seconds
		}
	}
	return seconds
}

func (r *results) add(heading, name string, measured sample) {
	if r.of(heading, name) == nil {
		at := len(*r)
		for i, f := range *r {
			if f.heading == heading {
				at = i + 1
			}
		}
		*r = slices.Insert(*r, at, &figure{heading: heading, name: name})
	}
	found := r.of(heading, name)
	found.samples = append(found.samples, measured)
}

func (r results) print(out io.Writer) {
	_, _ = fmt.Fprint(out, "| Case | Contender | Median | Range | Runs | To the plugin | Peak memory | Requests |\n"+
		"| --- | --- | --: | --: | --: | --: | --: | --: |\n")
	for i, f := range r {
		heading, ratio, requests, sorted := f.heading, "", "", f.byTime()
		if i > 0 && r[i-1].heading == heading {
			heading = ""
		}
		if plugin := r.of(f.heading, byPlugin); plugin != nil && plugin != f {
			ratio = fmt.Sprintf("%.3gx", f.seconds()/plugin.seconds())
		}
		if f.requests() > 0 {
			requests = strconv.Itoa(f.requests())
		}
		_, _ = fmt.Fprintf(out, "| %s | %s | %.3g s | %.3g to %.3g | %d | %s | %.0f MiB | %s |\n", heading, f.name,
			f.seconds(), sorted[0].seconds, sorted[len(sorted)-1].seconds, len(sorted), ratio, f.mebibytes(), requests)
	}
	_, _ = fmt.Fprint(out, "\n| Case | Target | Measured | Holds |\n| --- | --- | --: | --- |\n")
	for _, t := range targets() {
		if plugin := r.of(t.heading, byPlugin); plugin != nil {
			if measured, holds, known := t.check(plugin, r); known {
				_, _ = fmt.Fprintf(out, "| %s | %s | %s | %s |\n", t.heading, t.text, measured,
					map[bool]string{true: "yes", false: "no"}[holds])
			}
		}
	}
}
