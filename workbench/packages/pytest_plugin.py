"""The `bench` fixture, for the tests of a plugin package."""
