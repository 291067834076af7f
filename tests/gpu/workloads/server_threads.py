"""An inference server whose one batching thread also decodes every JPEG, while 32 request threads wait. Fix
`handlers`.
"""

import io
import os
import queue
import sys
import threading
import time
from concurrent.futures import Future

import numpy as np
import torch
import torchvision
from PIL import Image

FIX, requests, done, stop = bool(sys.argv[1:]), queue.Queue(), [], threading.Event()
with torch.device("cuda"):
    model = torchvision.models.resnet50().half().eval().to(memory_format=torch.channels_last)
file = io.BytesIO()
Image.fromarray(np.random.randint(0, 255, (120, 160, 3), np.uint8)).resize((1280, 960)).save(file, "JPEG", quality=90)


def decode(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB").resize((224, 224)))


def handler():
    while not stop.is_set():
        reply = Future()
        requests.put((decode(file.getvalue()) if FIX else file.getvalue(), reply))
        reply.result()


@torch.inference_mode()
def batcher():
    while not stop.is_set():
        batch = [requests.get() for _ in range(16)]
        images = np.stack([data if FIX else decode(data) for data, _ in batch])
        x = torch.from_numpy(images).cuda().permute(0, 3, 1, 2).half() / 255
        for (_, reply), label in zip(batch, model(x).argmax(1).tolist(), strict=False):
            reply.set_result(label)
        done.append(time.time())


for _ in range(32):
    threading.Thread(target=handler, daemon=True).start()
worker = threading.Thread(target=batcher, daemon=True)
worker.start()
while len(done) < 2 and worker.is_alive():
    time.sleep(0.05)
if "READY" in os.environ:
    open(os.environ["READY"], "w").close()
time.sleep(float(os.environ.get("SECONDS_OF_WORK", 7)))
stop.set()
worker.join(0.5)
print(f"{len(done) - 2} steps; {(done[-1] - done[1]) / (len(done) - 2) * 1e3:.1f} ms/step")
