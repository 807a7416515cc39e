package dsl

import (
	"slices"
	"strings"
	"testing"
)

// acute follows a letter to make its decomposed form, which NFC would compose.
const acute = "\u0301"

func TestTextIsKeptAsTyped(t *testing.T) {
	const definitions = `
variable "word" { default = "e\u0301" }
locals {
  mark  = "` + acute + `"
  words = { हिन्दी = "e\u0301" }
}
`
	for expression, want := range map[string]string{
		`"e` + acute + `"`:                    "e" + acute,
		`"e\u0301"`:                           "e" + acute,
		`"e\U00000301 \u00e9"`:                "e" + acute + " \u00e9",
		`"\u212b \u1112\u1161 \U0002F800"`:    "\u212b \u1112\u1161 \U0002F800",
		`"q\u0307\u0323"`:                     "q\u0307\u0323",
		`"\\u0301 \\\u0301"`:                  `\u0301 \` + acute,
		"<<END\ne\\u0301 ${var.word}\nEND":    `e\u0301 e` + acute + "\n",
		`"\u3400` + "\u3401" + ` e\u0301"`:    "\u3400\u3401 e" + acute,
		`var.word`:                            "e" + acute,
		`"e${local.mark}"`:                    "e" + acute,
		`"%{if true}e%{endif}\u0301"`:         "e" + acute,
		`local.words["हिन्दी"]`:               "e" + acute,
		`join("", ["e", local.mark])`:         "e" + acute,
		`format("e%s", local.mark)`:           "e" + acute,
		`replace("x\u0301", "x", "e")`:        "e" + acute,
		`split(",", "a,e\u0301")[1]`:          "e" + acute,
		`upper(var.word)`:                     "E" + acute,
		`lower("E\u0301 \u212b")`:             "e" + acute + " \u00e5",
		`trimspace("\u2000e\u0301")`:          "e" + acute,
		`var.word == "\u00e9" ? "yes" : "no"`: "no",
	} {
		config, err := parseText("server \"s\" {\ninstructions = " + expression + "\n}" + definitions)
		if err != nil {
			t.Errorf("%s: %v", expression, err)
		} else if got := config.Builds[0].Policy.Instructions; got != want {
			t.Errorf("%s: got %+q, want %+q", expression, got, want)
		}
	}
}

func TestDecomposedTextReachesEveryPartOfAPolicy(t *testing.T) {
	const word = "cafe" + acute
	const source = `server "s" {}
root "work" { path = "/WORD" }
mode "readonly" { exec = "on" }
tool "order" {
  description = "WORD"
  param "drink" {
    type = string
    enum = ["WORD"]
  }
  exec {
    argv = ["echo", "WORD", "--WORD=${param.drink}"]
    env  = { PLACE = "WORD" }
  }
}
test "WORD" {
  tool   = tool.order
  args   = { drink = "WORD" }
  expect = "allowed"
}`
	for _, typed := range []string{word, `cafe\u0301`} {
		config, err := parseText(strings.ReplaceAll(source, "WORD", typed))
		if err != nil {
			t.Fatal(err)
		}
		build := config.Builds[0]
		tool := build.Policy.Tool("order")
		arguments, refusal := tool.ParseArguments([]byte(`{"drink": "` + word + `"}`))
		if refusal != nil {
			t.Fatalf("%s: %v", typed, refusal)
		}
		got := slices.Concat(tool.Exec.Expand(arguments, nil), tool.Exec.Env, []string{tool.Description, build.Policy.Roots[0].Path, build.Tests[0].Name})
		if want := []string{word, "--" + word + "=" + word, "PLACE=" + word, word, "/" + word, word}; !slices.Equal(got, want) {
			t.Errorf("%s: got %+q", typed, got)
		}
		if err := config.Run(build, build.Tests[0]); err != nil {
			t.Errorf("%s: %v", typed, err)
		}
	}
}

func TestAnErrorShowsDecomposedTextInItsPlace(t *testing.T) {
	problems := problemsOf(t, `server "s" { instructions = join("e\u0301", local.cafe`+acute+`) }`)
	if len(problems) != 1 || problems[0].Summary != `Unknown local "cafe`+acute+`"` || problems[0].At.Start.Column != 45 {
		t.Errorf("got %+v", problems)
	}
}

func TestALocalKeepsItsName(t *testing.T) {
	config, err := parseText("server \"s\" { instructions = local.हिन्दी }\nlocals { हिन्दी = \"a\" }")
	if err != nil {
		t.Fatal(err)
	}
	for _, attribute := range config.Syntax[1].Body.Attributes {
		if attribute.Name != "हिन्दी" || !config.Referenced["local.हिन्दी"] {
			t.Errorf("got %+q, and %v", attribute.Name, config.Referenced)
		}
	}
}

func TestTextIsKeptWhenThePolicyHoldsEveryShortStandIn(t *testing.T) {
	var text strings.Builder
	for r := '\u3400'; r <= '\u4dbf'; r++ {
		text.WriteRune(r)
	}
	config, err := parseText(`server "s" { instructions = "` + text.String() + `e\u0301" }`)
	if err != nil || config.Builds[0].Policy.Instructions != text.String()+"e"+acute {
		t.Errorf("the text changed (%v)", err)
	}
}
