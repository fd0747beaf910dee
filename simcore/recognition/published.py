"""The accuracies that the point-target paper states, on its own data. What it only plots is not here."""

SNRS = (5, 10, 15, 20, 25, 30)  # dB

# Table 3, in per cent by SNR: 15 s at 10 Hz.
_TABLE_3 = {
    "first_intensity": (67.32, 85.14, 89.61, 92.26, 95.67, 93.89),
    "second_intensity": (78.89, 88.33, 93.88, 95.56, 96.67, 97.22),
    "temperature": (62.22, 73.33, 70.00, 70.00, 71.11, 70.56),
    "emissivity_area": (66.11, 70.56, 66.67, 70.00, 66.67, 66.11),
    "period": (54.11, 61.11, 63.33, 62.78, 65.00, 65.56),
    "velocity": (30.00, 30.00, 30.00, 36.67, 40.00, 33.33),
    "four_features": (83.89, 92.22, 93.33, 94.11, 93.33, 95.00),
    "improved": (93.33, 97.22, 97.22, 98.33, 98.89, 97.78),
}
# By what was scored, SNR and seconds observed. The last two are from sections 5.4 and 6.
_STATED = {(name, snr, 15): value for name, row in _TABLE_3.items() for snr, value in zip(SNRS, row, strict=True)}
_STATED |= {("dempster", 5, 15): 81.11, ("improved", 5, 5): 87.0}


def published(snr: float, duration: float, frame_rate: float) -> dict[str, float]:
    """The paper's accuracies in a setting, from 0 to 1."""
    setting = (snr, round(duration, 6)) if frame_rate == 10 else None
    return {key[0]: round(value / 100, 4) for key, value in _STATED.items() if key[1:] == setting}
