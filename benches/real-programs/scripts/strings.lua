-- The string and table libraries: build a text, rewrite it with patterns, count its words and rank them.
math.randomseed(1)
local syllables = { "ka", "lo", "min", "ter", "su", "ra", "ven", "o", "di", "esh", "pa", "ul" }

local words = {}
for i = 1, 50000 do
  local word = ""
  for _ = 1, math.random(4) do word = word .. syllables[math.random(#syllables)] end
  words[i] = i % 11 == 0 and word .. "." or word
end
local text = table.concat(words, " "):gsub("%. (%l)", function(letter) return ". " .. letter:upper() end)

local counts, ranking = {}, {}
for word in text:gmatch("%a+") do
  if not counts[word] then ranking[#ranking + 1] = word end
  counts[word] = (counts[word] or 0) + 1
end
table.sort(ranking, function(a, b)
  if counts[a] ~= counts[b] then return counts[a] > counts[b] end
  return a < b
end)

local checksum = 0
for _, word in ipairs(ranking) do
  local line = string.format("%s %d", word, counts[word])
  for i = 1, #line do checksum = checksum * 31 + line:byte(i) end
end

print(string.format("%d words, checksum %016x", #ranking, checksum))
