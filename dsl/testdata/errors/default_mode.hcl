server "../s" {} # error: Invalid server name # error: Missing default_mode
mode "look" {}
tool "read_file" {} # error: has no root
