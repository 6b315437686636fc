from evh.cli.main import main

main()
