"""The pages for what experts meet first: a study's appearance, its consent form and its sign-up questions."""
