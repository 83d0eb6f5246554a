-- Uses the server on the open file through Neovim's own client, and prints what the editor then has, as JSON.
-- The name under the cursor is looked up and renamed.

local PATIENCE_MS = 20000
local seen = {}

local function await(condition)
  assert(vim.wait(PATIENCE_MS, condition), 'the editor has waited in vain')
end

local function lines_of(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
end

await(function() return #vim.diagnostic.get(0) > 0 end)
local mistake = vim.diagnostic.get(0)[1]
seen.mistake = vim.api.nvim_buf_get_text(0, mistake.lnum, mistake.col, mistake.end_lnum, mistake.end_col, {})[1]

vim.api.nvim_buf_set_text(0, mistake.lnum, mistake.col, mistake.end_lnum, mistake.end_col, { 'kind' })
await(function() return #vim.diagnostic.get(0) == 0 end)

await(function() return #(vim.lsp.semantic_tokens.get_at_pos() or {}) > 0 end)
seen.colour = vim.lsp.semantic_tokens.get_at_pos()[1].type

vim.lsp.buf.hover()
await(function() return vim.b.lsp_floating_preview ~= nil end)
seen.hover = lines_of(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview))

vim.lsp.buf.definition()
await(function() return vim.fn.line('.') == 1 end)

vim.lsp.buf.rename('animals')
await(function() return vim.fn.search('animals', 'cn') > 0 end)

vim.lsp.buf.format({ timeout_ms = PATIENCE_MS })
seen.text = lines_of(0)

io.stdout:write(vim.json.encode(seen))
