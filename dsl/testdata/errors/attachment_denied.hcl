server "s" {}
root "work" {
  path = "/work"
  deny = ["drafts/"]
}
resource "docs" {
  root = root.work
  glob = "**/*.md"
}
prompt "p" {
  description = "d"
  text        = "t"
  attach      = ["docs:///a.md", "docs:///drafts/a.md"] # error: Invalid attachment ~ always be refused
}
