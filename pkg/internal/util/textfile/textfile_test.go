package textfile

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRead(t *testing.T) {
	for _, saved := range []string{
		"a\né\n", "a\r\né\r\n", "a\ré\r", "\ufeffa\né\n",
		"\xff\xfea\x00\n\x00\xe9\x00\n\x00", "\xfe\xff\x00a\x00\n\x00\xe9\x00\n",
	} {
		text, err := Read("f", strings.NewReader(saved))
		require.NoError(t, err)
		assert.Equal(t, "a\né\n", string(text), "%q", saved)
	}
}

func TestReadRefuses(t *testing.T) {
	for want, saved := range map[string]string{
		"f:2: the text is neither UTF-8 nor UTF-16":                        "a\n\xe9\n",
		"f:1: the text is neither UTF-8 nor UTF-16":                        "\ufeff\xe9\n",
		"f is larger than the limit of 32 MiB":                             strings.Repeat("a", MaxSize+1),
		"f:1: the text is neither UTF-8 nor UTF-16 with a byte-order mark": "a\x00\n\x00",
	} {
		_, err := Read("f", strings.NewReader(saved))
		assert.ErrorContains(t, err, want)
	}
}

func TestValueLosesOnlyTheEndOfASingleLine(t *testing.T) {
	for content, want := range map[string]string{
		"": "", "a b\n": "a b", "a\n": "a", "a\r\n": "a", "a\nb\n": "a\nb\n",
		"a\n\n": "a\n\n",
	} {
		value, err := Value("f", []byte(content))
		require.NoError(t, err)
		assert.Equal(t, want, value)
	}
}

func TestASecretOfSeveralLinesKeepsItsBytes(t *testing.T) {
	for content, want := range map[string]string{
		"a\r\n": "a", "a\r\nb\r\n": "a\r\nb\r\n", "\ufeffa\rb": "\ufeffa\rb",
		"\xff\xfea\x00\n\x00b\x00": "a\nb",
	} {
		value, err := Secret("f", []byte(content))
		require.NoError(t, err)
		assert.Equal(t, want, value)
	}
}

func TestEndlessOutputEndsTheCommand(t *testing.T) {
	_, _, err := Output(exec.CommandContext(t.Context(), "yes"))
	assert.EqualError(t, err, "its output is larger than the limit of 32 MiB")
}

func TestABinarySecretIsRefused(t *testing.T) {
	_, err := Secret("it", []byte("a\n\x00\xfe"))
	assert.EqualError(t, err, "it is not text: line 2 is neither UTF-8 nor UTF-16 with a byte-order mark; "+
		"save text as UTF-8, and give binary data in base64")
}

func TestASecretHasALimit(t *testing.T) {
	_, err := Secret("f", []byte(strings.Repeat("a", maxSecretSize+1)))
	assert.EqualError(t, err, "f is larger than the limit of 1 MiB for a sensitive value")
}
