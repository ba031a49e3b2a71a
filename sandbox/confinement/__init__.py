"""What a confined process may touch, and the operating-system back ends that enforce it."""
