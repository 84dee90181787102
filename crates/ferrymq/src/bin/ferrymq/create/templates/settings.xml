    <!-- login.config says who is let in, and `bin/ferrymq user` changes the users. What no setting
         grants is denied. -->
    <security-settings>
      <security-setting match="#">
@PERMISSIONS@
      </security-setting>
    </security-settings>
