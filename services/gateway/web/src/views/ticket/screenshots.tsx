import type { AgentImage } from "#api";
import { fill } from "../../dom";
import { size } from "../../text/format";
import { Icon } from "../../ui/icons";
import { Problem } from "../../ui/states";

// The API's limits, checked here so that nobody learns of them only after the upload.
const [maxImages, maxBytes] = [10, 5 << 20];

/** By content, as the server does. An SVG, which can hold a script, is none of these. */
function typeOf(base64: string): string | undefined {
  const start = atob(base64.slice(0, 16));
  if (start.startsWith("RIFF") && start.endsWith("WEBP")) return "image/webp";
  return Object.entries({ "\x89PNG": "image/png", "\xff\xd8\xff": "image/jpeg", GIF8: "image/gif" }).find(([magic]) =>
    start.startsWith(magic),
  )?.[1];
}

export function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
}

function encode(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read`));
    reader.readAsDataURL(file);
  });
}

/** The screenshots of a ticket. They may be chosen here, or pasted or dropped anywhere on the page. */
export function Screenshots({ images, changed, signal }: { images: AgentImage[]; changed: () => void; signal: AbortSignal }): HTMLElement {
  const [list, problems] = [<ul class="shots" />, <div class="problem" />];
  const thumbnail = (image: AgentImage) => {
    const address = URL.createObjectURL(new Blob([bytesOf(image.data)], { type: typeOf(image.data) ?? "application/octet-stream" }));
    const drop = () => {
      images.splice(images.indexOf(image), 1);
      show();
      changed();
      choose.focus();
    };
    return (
      <li>
        <img src={address} alt={`Preview of ${image.name}`} onload={() => URL.revokeObjectURL(address)} />
        <span class="small muted">{image.name}</span>
        <button type="button" class="icon" aria-label={`Remove ${image.name}`} onclick={drop}>
          <Icon name="close" />
        </button>
      </li>
    );
  };
  const show = () => fill(list, images.map(thumbnail));
  const takeOne = async (file: File) => {
    if (images.length >= maxImages) throw new Error(`${file.name} was left out: a ticket has at most ${maxImages} screenshots`);
    if (file.size > maxBytes)
      throw new Error(`${file.name} has ${size(file.size)}, and a screenshot may have 5 MiB; crop it or save it as JPEG`);
    const data = await encode(file);
    const mediaType = typeOf(data);
    if (!mediaType) throw new Error(`${file.name} is not a PNG, JPEG, WebP or GIF`);
    images.push({ name: file.name, mediaType, data });
  };
  const take = async (files?: FileList | null, event?: Event) => {
    if (!files?.length) return;
    event?.preventDefault();
    fill(problems);
    for (const file of [...files]) await takeOne(file).catch((error) => problems.append(<Problem error={error} />));
    input.value = "";
    show();
    changed();
  };
  // Text that is copied from an office program comes with a picture of itself.
  addEventListener(
    "paste",
    (event) =>
      event.clipboardData?.getData("text/plain") && event.clipboardData.getData("text/html")
        ? undefined
        : take(event.clipboardData?.files, event),
    { signal },
  );
  addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(), { signal });
  addEventListener("drop", (event) => take(event.dataTransfer?.files, event), { signal });

  const input = (
    <input type="file" hidden multiple accept="image/png,image/jpeg,image/webp,image/gif" onchange={() => take(input.files)} />
  ) as HTMLInputElement;
  const choose = (
    <button type="button" onclick={() => input.click()}>
      Add screenshots
    </button>
  );
  show();
  return (
    <div class="drop stack tight">
      <div class="row">
        {choose}
        <span class="muted small">or paste or drop them anywhere on this page</span>
        {input}
      </div>
      {list}
      {problems}
    </div>
  );
}
