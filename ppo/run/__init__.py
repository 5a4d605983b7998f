"""One run: its plan, how it starts or resumes, and what happens around each iteration."""
