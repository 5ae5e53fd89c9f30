package main

import (
	"net/http/httptest"
	"testing"
)

func TestQuote(t *testing.T) {
	answer := httptest.NewRecorder()
	quote(answer, httptest.NewRequest("GET", "/?grams=2500", nil))
	if got := answer.Body.String(); got != "600" {
		t.Errorf("2.5 kg costs %s, want 600", got)
	}
}
