// Saves the first screen as a PNG, at the width of a slide whatever the window's.
const WIDTH = 1280;
const SCALE = 2;

async function save() {
  const frame = document.createElement("div");
  frame.className = "frame saved";
  frame.append(document.querySelector("style").cloneNode(true));
  frame.append(document.querySelector(".slide").cloneNode(true));
  document.body.append(frame);
  await Promise.all([...frame.querySelectorAll("img")].map((image) => image.decode()));
  const height = frame.offsetHeight;
  frame.remove();
  const content = new XMLSerializer().serializeToString(frame);
  const size = `width="${WIDTH}" height="${height}"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size}><foreignObject ${size}>${content}</foreignObject></svg>`;
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  await image.decode();
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [SCALE * WIDTH, SCALE * height];
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await new Promise((done) => canvas.toBlob(done)));
  link.download = "rule.png";
  link.click();
}

document.getElementById("tools").hidden = false;
document.getElementById("save").addEventListener("click", save);
document.getElementById("print").addEventListener("click", () => print());

// Each press retires a row's first picture to the end of its spare ones.
for (const button of document.querySelectorAll(".others")) {
  const row = button.closest(".row");
  const [tiles, spare] = [row.querySelector(".tiles"), row.querySelector("template").content];
  button.hidden = false;
  button.onclick = () => {
    tiles.append(spare.firstElementChild);
    spare.append(tiles.firstElementChild);
  };
}
