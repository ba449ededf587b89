package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDrawKeepsColumnsStylesAndText(t *testing.T) {
	picture := draw("é \x1b[1;31m<b>\nstill\x1b[0m&\n\n")
	assert.Contains(t, picture,
		`<text x="32.8" y="29" textLength="25.2" font-weight="bold" fill="#f27a72">&lt;b&gt;</text>`)
	assert.Contains(t, picture, `fill="#f27a72">still</text>`)
	assert.Contains(t, picture, `<text x="58.0" y="47" textLength="8.4">&amp;</text>`)
	assert.Contains(t, picture, `height="68"`)
}
