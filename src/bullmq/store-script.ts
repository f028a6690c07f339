/**
 * One atomic step on a conversation. All of it is in one hash, so that it expires or is lost as a whole. A part is one
 * key of the store, and `parts` counts the entries of each. `<part>:<n>` is an entry's id, a newline and its JSON, and
 * `<part>#<id>` marks an id as stored. A write that brings a token is refused unless that token holds the lock.
 */
export const STORE_SCRIPT = `
local hash, writer, index = unpack(KEYS)
local step, sessionId, project, subpath, token, keepMs = unpack(ARGV, 1, 6)
local part = project .. subpath
local parts = cjson.decode(redis.call('HGET', hash, 'parts') or '{}')
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local found = {}

local function entryAt(name, n)
  local stored = redis.call('HGET', hash, name .. ':' .. n)
  local split = string.find(stored, '\\n', 1, true)
  return string.sub(stored, 1, split - 1), string.sub(stored, split + 1)
end

local function isInProject(name)
  return string.sub(name, 1, #project) == project
end

if step == 'load' then
  for n = 1, parts[part] or 0 do found[n] = select(2, entryAt(part, n)) end
  return found
elseif step == 'subkeys' then
  for name in pairs(parts) do
    if name ~= project and isInProject(name) then table.insert(found, string.sub(name, #project + 1)) end
  end
  return found
elseif token ~= '' and redis.call('GET', writer) ~= token then
  return false
elseif step == 'append' then
  for i = 7, #ARGV, 2 do
    if redis.call('HSETNX', hash, part .. '#' .. ARGV[i], '') == 1 then
      parts[part] = (parts[part] or 0) + 1
      redis.call('HSET', hash, part .. ':' .. parts[part], ARGV[i] .. '\\n' .. ARGV[i + 1])
    end
  end
  if parts[project] then redis.call('ZADD', index, now, sessionId) end
else
  for name, count in pairs(parts) do
    if name == part or (subpath == '' and isInProject(name)) then
      for n = 1, count do redis.call('HDEL', hash, name .. ':' .. n, name .. '#' .. entryAt(name, n)) end
      parts[name] = nil
    end
  end
  if subpath == '' then redis.call('ZREM', index, sessionId) end
end

if next(parts) then redis.call('HSET', hash, 'parts', cjson.encode(parts)) else redis.call('DEL', hash) end
for _, key in ipairs({ hash, index }) do
  if keepMs == '' then redis.call('PERSIST', key) else redis.call('PEXPIRE', key, keepMs) end
end
if keepMs ~= '' then redis.call('ZREMRANGEBYSCORE', index, '-inf', now - keepMs) end
return found
`;
