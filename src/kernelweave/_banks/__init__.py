"""M fitted kernels behind a few products, whichever way each one is stored."""
