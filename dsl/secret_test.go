package dsl

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestSecretsOfASandboxAreMergedLikeOtherVariables(t *testing.T) {
	config, err := parseText(`server "s" {}
secret "a" { env = "A" }
secret "b" { env = "B" }
mode "readonly" { exec = "on" }
sandbox "dev" {
  env      = { KEPT = secret.a, REPLACED = secret.a, NOW_TEXT = secret.a, NOW_PASSED = secret.a, WAS_TEXT = "x" }
  pass_env = ["WAS_PASSED"]
}
tool "t" {
  description = "d"
  exec {
    argv     = ["deploy"]
    sandbox  = sandbox.dev
    pass_env = ["NOW_PASSED"]
    env = merge({ NOW_TEXT = 1, WAS_TEXT = secret.b }, {
      REPLACED   = environment.name == "prod" ? secret.a : (secret.b)
      WAS_PASSED = secret["b"]
    })
  }
}`)
	if err != nil {
		t.Fatal(err)
	}
	p := config.Builds[0].Policy
	exec := p.Tool("t").Exec
	want := []policy.SecretVariable{
		{Name: "KEPT", Secret: "a"},
		{Name: "REPLACED", Secret: "b"},
		{Name: "WAS_PASSED", Secret: "b"},
		{Name: "WAS_TEXT", Secret: "b"},
	}
	diff := cmp.Diff([]policy.Secret{{Name: "a", Env: "A"}, {Name: "b", Env: "B"}}, p.Secrets) +
		cmp.Diff(want, exec.SecretEnv) +
		cmp.Diff([]string{"NOW_TEXT=1"}, exec.Env) +
		cmp.Diff([]string{"NOW_PASSED"}, exec.PassEnv)
	if diff != "" {
		t.Error(diff)
	}
}
