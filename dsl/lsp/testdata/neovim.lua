-- Each step edits the files of testdata/project as a user would, and looks at what Neovim then shows.

-- An emoji, a joined emoji, a letter with two marks, and Hangul in jamo.
local awkward = "😀👩\u{200d}👧e\u{301}\u{323}\u{1112}\u{1161}"

local function wait_for(what, condition)
  if not vim.wait(30000, condition, 5) then
    error("gave up waiting for " .. what .. "; the diagnostics are " .. vim.inspect(vim.diagnostic.get()), 2)
  end
end

local function expect_equal(got, want)
  if not vim.deep_equal(got, want) then
    error("got " .. vim.inspect(got) .. ", want " .. vim.inspect(want), 2)
  end
end

local function expect_in(text, part)
  if not text:find(part, 1, true) then
    error(vim.inspect(part) .. " is not in " .. vim.inspect(text), 2)
  end
end

local function client()
  return vim.lsp.get_clients({ bufnr = 0, name = "fencegen" })[1]
end

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

local function edit(name)
  vim.cmd("silent edit " .. name)
  wait_for("the server", client)
end

local function press(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "nx", false)
end

-- append adds lines to the buffer. It leaves the cursor where they have a "|".
local function append(text)
  local lines = vim.split(text, "\n")
  local first = vim.api.nvim_buf_line_count(0)
  for i, line in ipairs(lines) do
    vim.api.nvim_buf_set_lines(0, -1, -1, true, { (line:gsub("|", "")) })
    local column = line:find("|", 1, true)
    if column then
      vim.api.nvim_win_set_cursor(0, { first + i, column - 1 })
    end
  end
end

local function move_to(word)
  assert(vim.fn.search([[\V]] .. word, "cw") > 0, word)
end

-- diagnostic waits for one whose message has these words, and returns it with the text that it underlines.
local function diagnostic(words)
  local found
  wait_for(words, function()
    found = vim.iter(vim.diagnostic.get(0)):find(function(d) return d.message:find(words, 1, true) end)
    return found
  end)
  return found, vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
end

local function wait_until_clean()
  wait_for("no diagnostic", function() return #vim.diagnostic.get() == 0 end)
end

-- complete takes the completion with this label, and returns the line as it is then.
local function complete(label)
  local encoding = client().offset_encoding
  local response = client():request_sync("textDocument/completion", vim.lsp.util.make_position_params(0, encoding), 30000)
  local item = vim.iter(response.result):find(function(offered) return offered.label == label end)
  assert(item, label .. " is not in " .. vim.inspect(vim.tbl_map(function(offered) return offered.label end, response.result)))
  local row = item.textEdit.range.start.line
  if item.insertTextFormat == vim.lsp.protocol.InsertTextFormat.Snippet then
    vim.lsp.util.apply_text_edits({ { range = item.textEdit.range, newText = "" } }, vim.api.nvim_get_current_buf(), encoding)
    vim.snippet.expand(item.textEdit.newText)
    vim.snippet.stop()
    press("<Esc>")
  else
    vim.lsp.util.apply_text_edits({ item.textEdit }, vim.api.nvim_get_current_buf(), encoding)
  end
  return vim.api.nvim_buf_get_lines(0, row, row + 1, true)[1]
end

-- hover returns the text of the window that opens.
local function hover()
  vim.lsp.buf.hover()
  wait_for("the hover window", function() return vim.b.lsp_floating_preview end)
  local window = vim.b.lsp_floating_preview
  local text = text_of(vim.api.nvim_win_get_buf(window))
  vim.api.nvim_win_close(window, true)
  vim.b.lsp_floating_preview = nil
  return text
end

-- go_to_definition returns the name of the file that opens, and its line from the cursor on.
local function go_to_definition()
  local from = vim.api.nvim_get_current_buf()
  vim.lsp.buf.definition()
  wait_for("the jump", function() return vim.api.nvim_get_current_buf() ~= from end)
  return vim.fn.expand("%:t"), vim.api.nvim_get_current_line():sub(vim.fn.col("."))
end

-- step starts from the files as they are on disk, with only policy.hcl open.
local function step(name, run)
  io.stdout:write(name, "\n")
  vim.cmd("silent %bwipeout!")
  edit("team/policy.hcl")
  run()
end

-- The cursor may then stand after the last character, as it does in insert mode.
vim.o.virtualedit = "onemore"

local exit_status
vim.lsp.config("fencegen", { on_exit = function(status) exit_status = status end })

step("an error as you type, at the right column", function()
  press('Golocals { a = ["' .. awkward .. '\\u0301", root.wrok] }<Esc>')
  local found, underlined = diagnostic('Unknown root "wrok"')
  expect_equal(found.severity, vim.diagnostic.severity.ERROR)
  expect_equal(underlined, "root.wrok")
  press("dd")
  wait_until_clean()
end)

step("a lint finding as you type, at the right column", function()
  press("Go/* " .. awkward .. ' */ locals { spare = "' .. awkward .. '" }<Esc>')
  local found, underlined = diagnostic("Nothing refers to local.spare.\nFix: ")
  expect_equal({ found.code, found.severity }, { "unused-variable", vim.diagnostic.severity.WARN })
  expect_equal(underlined, 'spare = "' .. awkward .. '"')
  press("dd")
  wait_until_clean()
end)

step("completion of a block", function()
  append("sandb|")
  expect_in(complete("sandbox"), 'sandbox "')
end)

step("completion of an attribute, in a block that is not closed", function()
  append('tool "x" {\n  descr|')
  diagnostic("Argument or block definition required")
  expect_in(complete("description"), "  description = ")
end)

step("completion of a reference to another file, at the right column", function()
  append('locals {\n  a = ["' .. awkward .. '", root.w|')
  expect_equal(complete("work"), '  a = ["' .. awkward .. '", root.work')
end)

step("completion of an imported local, in a file that does not parse", function()
  edit("team/roots.policy.hcl")
  append("locals {\n  a = import.acme.|")
  expect_equal(complete("deny"), "  a = import.acme.deny")
end)

step("completion of a built-in", function()
  append('tool "x" {\n  builtin = "read_t|"\n}')
  expect_equal(complete("read_text_file"), '  builtin = "read_text_file"')
end)

step("hover on an attribute", function()
  edit("team/roots.policy.hcl")
  move_to("source")
  expect_in(hover(), "The folder, relative to the policy's")
end)

step("hover on a preset, in a file that does not parse, at the right column", function()
  append('locals {\n  a = ["' .. awkward .. '", preset.|secrets')
  expect_in(hover(), ".env")
end)

step("hover on a tool", function()
  move_to("write_file")
  local text = hover()
  expect_in(text, "Mode `readonly`: **stub**")
  expect_in(text, "Mode `write`: **writes** `work`")
  assert(not text:find("last version"), text)
end)

step("definition in another file, from one that does not parse", function()
  append('locals {\n  a = ["' .. awkward .. '", root.|work')
  expect_equal({ go_to_definition() }, { "roots.policy.hcl", 'work" {' })
end)

step("definition in an import, at the right column", function()
  edit("team/roots.policy.hcl")
  move_to([[import.acme.\zsdeny]])
  expect_equal({ go_to_definition() }, { "shared.hcl", 'deny = concat(preset.secrets, ["customers/"])' })
end)

step("formatting", function()
  local before = text_of(0)
  append('locals {\na="' .. awkward .. '"\n      long=1\n}')
  vim.lsp.buf.format({ timeout_ms = 30000 })
  expect_equal(text_of(0), before .. '\nlocals {\n  a    = "' .. awkward .. '"\n  long = 1\n}')
end)

step("no formatting of a file that does not parse", function()
  append("locals {\na=")
  local before = text_of(0)
  vim.lsp.buf.format({ timeout_ms = 30000 })
  expect_equal(text_of(0), before)
end)

step("no diagnostics stay in a buffer that is renamed to no policy", function()
  edit("team/roots.policy.hcl")
  append("broken {")
  diagnostic("Unclosed configuration block")
  vim.cmd("silent saveas team/old.hcl")
  wait_until_clean()
end)

step("shutdown", function()
  client():stop()
  wait_for("the server to end", function() return exit_status end)
  expect_equal(exit_status, 0)
end)

io.stdout:write("every step passed\n")
