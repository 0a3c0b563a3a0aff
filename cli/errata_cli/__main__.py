from errata_cli.main import main

main()
