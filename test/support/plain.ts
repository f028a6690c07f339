/** As text, without what differs between any two runs: ids, a sealed run's folder, times and the dust of sums. */
export const plain = (value: unknown) =>
  JSON.stringify(
    value,
    (key, each) => (/(_ms|_at|Ms|timestamp|socket_path|content-length)$|^at$/.test(key) ? 0 : each),
    1,
  )
    .replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, 'ID')
    .replace(/[\da-f]{64}/g, 'DEVICE')
    .replace(/\b0\.\d{10,}/g, (usd) => String(Number(Number(usd).toFixed(9))))
    .replace(/(msg|toolu|req)_\w+/g, 'ID')
    .replace(/rxclaude-\w{6}/g, 'FOLDER');
