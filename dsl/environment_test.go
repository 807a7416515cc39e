package dsl

import "testing"

func TestEachEnvironmentHasItsOwnValuesAndPlaces(t *testing.T) {
	config, err := parseText(`server "s" { default_mode = mode.look }
variable "most" { default = 10 }
mode "look" { exec = "on" }
mode "other" {}
tool "head" {
  description = "d"
  param "lines" {
    type = integer
    max  = var.most
  }
  param "unit" { type = string }
  exec { argv = ["head", param.lines, param.unit] }
}
environment "dev" {}
environment "prod" {
  default_mode = mode.other
  variables    = { most = 2.0 }
}`)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []struct {
		most string
		line int
	}{{"10", 1}, {"2", 16}} {
		build := config.Builds[i]
		params := build.Policy.Tools[0].Params
		if string(params[0].Max) != want.most || params[1].Name != "unit" ||
			build.Range("server.default_mode").Start.Line != want.line || build.Range("tool.head.param.unit").Start.Line != 11 {
			t.Errorf("%s: %+v, default mode at %v", build.Environment, params, build.Range("server.default_mode"))
		}
	}
}
