from memoryapp.project.cli import main

main()
