#!/usr/bin/env python
from memoryapp.project.cli import main

if __name__ == "__main__":
    main()
