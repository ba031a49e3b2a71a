"""Running a logged session's replies against today's plugins, apart from everything real."""
