"""The HDF5 layout, its writer and its reader."""
