"""A PyTorch classifier of light curves, from a dataset on disk.

simcore generate six-scenes -o out/six-scenes
python examples/torch_from_disk.py out/six-scenes
"""

import sys

import torch
from torch import nn
from torch.utils.data import DataLoader

import simcore


def inputs(batch: dict[str, torch.Tensor]) -> torch.Tensor:
    """[object, channel, frame]. Irradiances are near 1e-11 W/m² and span decades, so take something like a log."""
    curves = torch.asinh(batch["measured/irradiance"].flatten(1, 2) * 1e14)
    # A saturated or blended reading is NaN. It gets its curve's mean, or 0 if the whole curve is lost.
    return torch.where(curves.isnan(), curves.nanmean(-1, keepdim=True), curves).nan_to_num()


def main(folder: str) -> None:
    torch.manual_seed(0)
    data = simcore.open_dataset(folder)
    train, test = data.select(["measured/irradiance", "label"], by="object").split([0.8, 0.2], by="episode")
    channels = inputs(next(iter(DataLoader(train)))).shape[1]
    network = nn.Sequential(
        nn.BatchNorm1d(channels),
        *(nn.Conv1d(channels, 32, 9, padding=4), nn.BatchNorm1d(32), nn.ReLU()),
        *(nn.Conv1d(32, 32, 9, padding=4), nn.BatchNorm1d(32), nn.ReLU()),
        *(nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(32, len(data.classes))),
    )
    loader = DataLoader(train, batch_size=32, shuffle=True, num_workers=2, persistent_workers=True)
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, epochs=30, steps_per_epoch=len(loader))
    for _ in range(30):
        for batch in loader:
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(inputs(batch)), batch["label"].long()).backward()
            optimiser.step()
            schedule.step()

    network.eval()
    right = sum((network(inputs(batch)).argmax(1) == batch["label"]).sum() for batch in DataLoader(test, 256))
    print(f"Accuracy on {len(test)} objects of other episodes: {right / len(test):.1%}")


if __name__ == "__main__":
    main(sys.argv[1])
