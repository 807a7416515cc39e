server "s" {}
root "plain" { path = "/plain" }
root "work" {
  path = "/work"
  history {
    keep     = "10m" # error: Invalid keep ~ "1h" or more
    max_size = "0B" # error: Invalid max_size
  }
  history {} # error: Duplicate history block
}
root "notes" {
  path  = "/notes"
  mount = "/memories"
  history {} # error: Unusable block "history" ~ The memory tool
}
root "stored" {
  mount = "/stored"
  store "sqlite" { path = "/a.db" }
  history {} # error: Unusable block "history" ~ store
}
mode "readonly" {}
mode "write" { write = [root.plain, root.work] }

tool "memory" { roots = [root.notes] }
tool "stored_memory" {
  builtin = "memory"
  roots   = [root.stored]
}
tool "undo_change" {}
tool "list_changes" {
  roots = [root.plain] # error: has no root with history ~ Add history {} to root "plain"
}
