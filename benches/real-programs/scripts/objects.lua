-- Method calls, closures and garbage collection: a search tree that copies its path on every insertion.
local Node = {}
Node.__index = Node

local function new_node(key, left, right)
  return setmetatable({ key = key, left = left, right = right }, Node)
end

function Node:with(key)
  if key < self.key then
    return new_node(self.key, self.left and self.left:with(key) or new_node(key), self.right)
  end
  return new_node(self.key, self.left, self.right and self.right:with(key) or new_node(key))
end

function Node:each(visit)
  if self.left then self.left:each(visit) end
  visit(self.key)
  if self.right then self.right:each(visit) end
end

math.randomseed(1)
local checksum = 0
for _ = 1, 16 do
  local tree = new_node(500000)
  for _ = 1, 1000 do tree = tree:with(math.random(1000000)) end
  tree:each(function(key) checksum = checksum * 31 + key end)
end

print(string.format("checksum %016x", checksum))
