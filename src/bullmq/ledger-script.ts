import { RESERVE_FACTOR } from '../budget/create-budget.js';

/** A budget that nobody has used for this long is forgotten. It is more than a year, so that a yearly cap holds. */
const KEEP_MS = 400 * 86_400_000;

/**
 * The rules of `createBudget`, as one atomic step on a ledger's three keys. Every step answers `[total, verdict]`.
 * A ticket is one request, waiting or admitted, and lapses unless its holder comes back.
 */
export const LEDGER_SCRIPT = `
local ledger, tickets, charged = unpack(KEYS)
local step, id, kind, usd, leaseMs = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local total = redis.call('HGET', ledger, 'total') or '0'

local function dearest(of) return tonumber(redis.call('HGET', ledger, 'dearest:' .. of)) end

local function charge()
  if redis.call('ZADD', charged, 'NX', now, id) == 0 then return end
  redis.call('ZREMRANGEBYRANK', charged, 0, -10001)
  total = string.format('%.10f', total + usd)
  redis.call('HSET', ledger, 'total', total)
  if kind ~= '' and usd > (dearest(kind) or 0) then redis.call('HSET', ledger, 'dearest:' .. kind, ARGV[4]) end
  redis.call('PUBLISH', ledger, '')
end

-- Those who came earlier count as admitted, so that nobody is overtaken. The first in flight needs no room.
local function hasRoom(mine)
  local needed, isFirst = total + (dearest(kind) or math.huge) * ${RESERVE_FACTOR}, true
  local all = redis.call('HGETALL', tickets)
  for i = 1, #all, 2 do
    local other = cjson.decode(all[i + 1])
    if other.expires < now then
      redis.call('HDEL', tickets, all[i])
    elseif all[i] ~= id and (other.admitted or other.place < mine.place) then
      needed, isFirst = needed + (dearest(other.kind) or math.huge) * ${RESERVE_FACTOR}, false
    end
  end
  return isFirst or needed <= usd
end

local function admit()
  local stored = redis.call('HGET', tickets, id)
  local mine = stored and cjson.decode(stored) or { kind = kind, place = redis.call('HINCRBY', ledger, 'places', 1) }
  if step == 'admit' and not mine.admitted and usd and tonumber(total) >= usd then return 'spent' end
  mine.admitted = mine.admitted or step == 'renew' or not usd or hasRoom(mine)
  mine.expires = now + leaseMs
  redis.call('HSET', tickets, id, cjson.encode(mine))
  return mine.admitted and 'admitted' or 'waiting'
end

local verdict = ''
if step == 'charge' then charge() end
if step == 'admit' or step == 'renew' then verdict = admit() end
if step == 'release' and redis.call('HDEL', tickets, id) == 1 then redis.call('PUBLISH', ledger, '') end
for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, '${KEEP_MS}') end
return { total, verdict }
`;
