from calib.app.cli import main

main()
