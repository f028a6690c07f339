/** A budget that nobody has used for this long is forgotten. It is more than a year, so that a yearly cap holds. */
const KEEP_MS = 400 * 86_400_000;

/**
 * One atomic step on a ledger's three keys. It keeps the figures and decides nothing: every step answers
 * `[total, reserved, createdAt, lostAt]`, for the admission rule to judge. A ticket is one request, waiting or admitted,
 * and lapses unless its holder comes back.
 *
 * Each step brings what its process last saw. A ledger that is another one, or has less, has been lost, and keeps the
 * total that was seen as `lostAt`, for the processes that could not tell.
 */
export const LEDGER_SCRIPT = `
local ledger, tickets, charged = unpack(KEYS)
local step, id, kind, usd, leaseMs = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
local seenCreatedAt, seenTotal = ARGV[6], ARGV[7]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local total = redis.call('HGET', ledger, 'total') or '0'
redis.call('HSETNX', ledger, 'createdAt', time[1] .. '.' .. time[2])
local createdAt = redis.call('HGET', ledger, 'createdAt')
local lostAt = redis.call('HGET', ledger, 'lostAt')

local isLost = seenCreatedAt ~= '' and (seenCreatedAt ~= createdAt or tonumber(total) < tonumber(seenTotal))
if isLost and tonumber(seenTotal) > tonumber(lostAt or -1) then
  lostAt = seenTotal
  redis.call('HSET', ledger, 'lostAt', lostAt)
end

local function charge()
  if redis.call('ZADD', charged, 'NX', now, id) == 0 then return end
  redis.call('ZREMRANGEBYRANK', charged, 0, -10001)
  total = string.format('%.10f', total + usd)
  redis.call('HSET', ledger, 'total', total)
  redis.call('PUBLISH', ledger, '')
end

local function store()
  local stored = redis.call('HGET', tickets, id)
  local place = stored and cjson.decode(stored).place or redis.call('HINCRBY', ledger, 'places', 1)
  local mine = { kind = kind, usd = usd, place = place, admitted = step ~= 'queue', expires = now + leaseMs }
  redis.call('HSET', tickets, id, cjson.encode(mine))
  return place
end

-- Those who wait ahead count too, so that nobody is overtaken. A ticket of release 0.1.0 names no amount.
local function reservedBefore(place)
  local sum, all = 0, redis.call('HGETALL', tickets)
  for i = 1, #all, 2 do
    local other = cjson.decode(all[i + 1])
    if other.expires < now then
      redis.call('HDEL', tickets, all[i])
    elseif all[i] ~= id and (other.admitted or (step == 'queue' and other.place < place)) then
      sum = sum + (other.usd or usd)
    end
  end
  return sum
end

local reserved = 0
if step == 'charge' then charge() end
if step == 'queue' or step == 'hold' then reserved = reservedBefore(store()) end
if step == 'release' and redis.call('HDEL', tickets, id) == 1 then redis.call('PUBLISH', ledger, '') end
for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, '${KEEP_MS}') end
return { total, string.format('%.10f', reserved), createdAt, lostAt }
`;
