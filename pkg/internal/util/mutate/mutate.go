// Package mutate gives fuzz tests a short, repeatable run under a plain go test.
package mutate

import (
	"math/rand/v2"
	"testing"
)

const (
	variantsPerSample = 300
	// punctuation is what the formats that the plugin reads give a meaning to.
	punctuation = " \t\r\n\n\n-:,.#&*!|>'\"\\{}[]$?<=0\x00\xff"
)

// Seed adds the samples to a fuzz test that takes one string, and variants of each with a few small edits.
func Seed(f *testing.F, samples ...string) {
	f.Helper()
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // Every run must be the same.
	for _, sample := range samples {
		f.Add(sample)
		for range variantsPerSample {
			variant := sample
			for range 1 + random.IntN(3) {
				variant = edit(random, variant)
			}
			f.Add(variant)
		}
	}
}

func edit(random *rand.Rand, text string) string {
	start := random.IntN(len(text) + 1)
	end := min(start+1+random.IntN(12), len(text))
	switch random.IntN(4) {
	case 0:
		return text[:start] + text[end:]
	case 1:
		to := random.IntN(len(text) + 1)
		return text[:to] + text[start:end] + text[to:]
	case 2:
		return text[:start] + text[min(start+1, end):]
	default:
		at := random.IntN(len(punctuation))
		return text[:start] + punctuation[at:at+1] + text[start:]
	}
}
