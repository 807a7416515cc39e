server "s" {}
root "work" { path = "/work" }
root "memories" {
  path  = "/var/memories"
  mount = "/memories"
}
tool "memory" { roots = [root.memories] }

resource "docs" {
  root = root.work
  glob = "*.md"
}
resource "Run_Books" { # error: Invalid resource name ~ Did you mean "run-books"?
  root = root.work
  glob = "*.md"
}
resource "file" { # error: Invalid resource name ~ their own use for file:
  root = root.work
  glob = "*.md"
}
resource "no-root" { # error: Missing root
  glob = "*.md"
}
resource "no-glob" { # error: Missing glob
  root = root.work
}
resource "memories" {
  root = root.memories # error: Invalid root ~ memory tool's
  glob = "*.md"
}
resource "empty" {
  root = root.work
  glob = "" # error: Invalid glob ~ Write a glob
}
resource "exception" {
  root = root.work
  glob = "!a.md" # error: Invalid glob ~ no exceptions
}
resource "folder" {
  root = root.work
  glob = "docs/" # error: Invalid glob ~ matches files
}
resource "home" {
  root = root.work
  glob = "~/a.md" # error: Invalid glob ~ starts at the root
}
resource "braces" {
  root = root.work
  glob = "*.{md,txt}" # error: Invalid glob ~ no {a,b}
}
resource "parent" {
  root = root.work
  glob = "../*.md" # error: Invalid glob ~ matches nothing
}
resource "scoped" {
  root   = root.work
  glob   = "*.md"
  scopes = ["read"] # error: Invalid scopes ~ needs an http block
}

prompt "undescribed" { # error: Missing description
  text = "t"
}
prompt "silent" { # error: Missing text
  description = "d"
}
prompt "misspelled" {
  description = "d"
  text        = "About ${param.topik}." # error: Unknown parameter "topik" ~ Did you mean "topic"?
  param "topic" { type = string }
}
prompt "computed" {
  description = "d"
  text        = "About ${upper(param.topic)}." # error: Unsupported use of a parameter
  param "topic" { type = string }
}
prompt "unused" {
  description = "d"
  text        = "t"
  param "topic" { type = string } # error: Unused parameter "topic"
}
prompt "path" {
  description = "d"
  text        = param.file
  param "file" { type = path } # error: Invalid type ~ attach a resource
}
prompt "list" {
  description = "d"
  text        = param.topics
  param "topics" { type = list(string) } # error: Invalid type ~ fills it in as text
}
prompt "elsewhere" {
  description = "d"
  text        = "t"
  attach      = ["https://example.com/a.md"] # error: Invalid attachment ~ start with docs:///
}
prompt "glob" {
  description = "d"
  text        = "t"
  attach      = ["docs:///*.md"] # error: Invalid attachment ~ takes no glob
}
prompt "many" {
  description = "d"
  text        = "t"
  attach      = formatlist("docs:///%s.md", split(",", "a,b,c,d,e,f,g,h,i")) # error: Invalid attach ~ at most 8
}

test "unknown scheme" {
  uri    = "doc:///a.md" # error: Invalid uri ~ start with docs:///
  expect = "refused"
}
test "two subjects" {
  uri    = "docs:///a.md"
  tool   = tool.memory # error: Unusable attribute "tool"
  expect = "refused"
}
