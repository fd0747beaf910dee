"use strict";
const SIDE = 1120;  // of the canvas, which is shown at half that
const data = JSON.parse(document.getElementById("data").textContent);
const [frame, play, position, clock, choice, labels, crop] =
  ["frame", "play", "position", "clock", "sequence", "labels", "crop"].map(id => document.getElementById(id));
const chips = document.querySelectorAll("#objects canvas");
const flags = document.querySelectorAll("#objects .flags");
const load = source => Object.assign(new Image(), {src: source, onload: () => requestAnimationFrame(draw)});
const loaded = [];
let timer = null;

function draw() {
  const sequence = data.sequences[choice.selectedIndex], now = position.valueAsNumber;
  const pictures = loaded[choice.selectedIndex] ??= {frames: [], chips: (sequence.chips ?? []).map(load)};
  const picture = pictures.frames[now] ??= load(sequence.frames[now]);
  if (!picture.naturalWidth) return;

  const [row, column, rows, columns, block] = sequence.crop;
  clock.textContent = `Frame ${data.frames[now]}, ${+data.times[now].toFixed(6)} s`;
  crop.textContent = `Rows ${row} to ${row + rows - 1} and columns ${column} to ${column + columns - 1}`
    + (block > 1 ? `, with the brightest of each ${block} × ${block} pixels.` : ".");
  const scale = SIDE / Math.max(picture.naturalWidth, picture.naturalHeight);
  [frame.width, frame.height] = [picture.naturalWidth * scale, picture.naturalHeight * scale];
  const pen = frame.getContext("2d");
  Object.assign(pen, {imageSmoothingEnabled: false, font: "26px system-ui, sans-serif", lineWidth: 3});
  pen.drawImage(picture, 0, 0, frame.width, frame.height);

  data.objects.forEach((object, index) => {
    const [y, x] = sequence.places[object.place][now].map(value => value * scale), reach = Math.max(sequence.reach * scale, 14);
    if (labels.checked && y >= 0) {
      [pen.strokeStyle, pen.fillStyle, pen.textAlign] = [object.colour, "#fff", "center"];
      pen.strokeRect(x - reach, y - reach, 2 * reach, 2 * reach);
      const half = pen.measureText(object.name).width / 2;
      pen.fillText(object.name, Math.max(half, Math.min(x, frame.width - half)), Math.max(y - reach - 8, 24));
    }
    flags[index].textContent = Object.keys(sequence.flags).filter(word => sequence.flags[word][object.place].includes(now)).join(", ");
    const strip = pictures.chips[object.place], side = strip?.naturalHeight;
    if (side) {
      chips[index].width = chips[index].height = side;
      chips[index].getContext("2d").drawImage(strip, -now * side, 0);
    }
  });
}

function setPlaying(on) {
  clearInterval(timer);
  timer = on ? setInterval(() => { position.value = (position.valueAsNumber + 1) % data.frames.length; draw(); }, 100) : null;
  play.textContent = on ? "Pause" : "Play";
}

play.onclick = () => setPlaying(timer === null);
position.oninput = () => { setPlaying(false); draw(); };
choice.onchange = labels.onchange = draw;
setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
draw();
