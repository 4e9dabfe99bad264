const frames = [...document.querySelectorAll('.frame')].map(g => ({g,
  name: g.dataset.name, from: +g.dataset.from, size: +g.dataset.size,
  depth: +g.dataset.depth, rect: g.querySelector('rect')}));
function label(f, x, width) {
  const room = Math.floor((width - 6) / 7.3);
  let text = f.g.querySelector('text');
  if (!text) text = f.g.appendChild(document.createElementNS(f.g.namespaceURI, 'text'));
  text.setAttribute('x', x + 3);
  text.setAttribute('y', +f.rect.getAttribute('y') + 12);
  text.textContent = f.name.length <= room ? f.name :
    room < 4 ? '' : f.name.slice(0, room - 2) + '..';
}
function zoom(to) {
  for (const f of frames) {
    const from = Math.max(f.from, to.from), end = Math.min(f.from + f.size, to.from + to.size);
    f.g.classList.toggle('hidden', end <= from);
    f.g.classList.toggle('caller', f.depth < to.depth);
    if (end <= from) continue;
    const x = 10 + 1180 * (from - to.from) / to.size, width = 1180 * (end - from) / to.size;
    f.rect.setAttribute('x', x);
    f.rect.setAttribute('width', width);
    label(f, x, width);
  }
}
function search(term) {
  let sum = 0, reached = 0;
  for (const f of [...frames].sort((a, b) => a.from - b.from || a.depth - b.depth)) {
    const found = term != '' && f.depth > 0 && f.name.toLowerCase().includes(term.toLowerCase());
    f.g.classList.toggle('found', found);
    if (found && f.from >= reached) { sum += f.size; reached = f.from + f.size; }
  }
  document.getElementById('matched').textContent =
    term ? (100 * sum / frames[0].size).toFixed(1) + '% matched' : '';
}
for (const f of frames) f.g.addEventListener('click', () => zoom(f));
document.getElementById('search').addEventListener('input', e => search(e.target.value));
addEventListener('keydown', e => { if (e.key == 'Escape') zoom(frames[0]); });
