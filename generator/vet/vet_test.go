package vet

import (
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"
)

func TestFindings(t *testing.T) { analysistest.Run(t, analysistest.TestData(), analyzer, "./handlers") }
